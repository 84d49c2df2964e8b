"""Files and named data sets -> arrays, labels, splits and costs."""
