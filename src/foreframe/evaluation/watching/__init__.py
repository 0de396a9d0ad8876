"""The verb `watch`: one status and a reason for each sensor."""
