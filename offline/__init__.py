"""Data sets, image views, BI-Cap, training and export."""
