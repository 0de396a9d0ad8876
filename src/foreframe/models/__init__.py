"""`Model`: a forecaster with what it knows of its data; fitting, saving and loading one."""
