"""The one judge: what a patch may touch, what its build proves, and whether the tests ask less than before."""
