"""The dashboard. Only this package, the pages and app.py import Streamlit."""
