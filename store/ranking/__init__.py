"""The steps of a search: a query's forms, where they stand, the scores and the snippets."""
