"""Keep an inbox: one short entry for each conversation, in a queue that someone curates."""
