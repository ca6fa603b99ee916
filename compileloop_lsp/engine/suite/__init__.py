"""The tests of a live project: when they run, and what the editor shows of them."""
