"""`cly setup`: its questions, and the steps that it takes."""
