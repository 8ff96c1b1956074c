"""The console: static pages, and the queries behind them."""
