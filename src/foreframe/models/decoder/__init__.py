"""`decoder`: the default series model, bundled or fitted."""
