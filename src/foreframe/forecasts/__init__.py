"""`SeriesForecast` and `GridForecast`: what is computed from them, drawn and written."""
