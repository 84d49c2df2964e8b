"""The page that every run writes: should I use this, and at what budget?"""
