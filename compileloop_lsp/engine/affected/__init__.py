"""Which tests a text can affect, and what they say: one map, one board of results and one worker."""
