"""Time each feature through each interface, beside its baseline. Run it on an idle machine."""
