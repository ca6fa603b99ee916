"""Where tests might miss something in changed lines. It only reads; `engine/gaps` runs the tests."""
