"""The trainable parts of BI-Cap."""
