"""What a backtest found: standings, tables, charts and the page."""
