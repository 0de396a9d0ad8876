"""`stepwise` and `lstm`: one step a token, trained with scheduled sampling."""
