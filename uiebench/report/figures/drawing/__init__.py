"""One module for each kind of drawing. Only this package imports matplotlib."""
