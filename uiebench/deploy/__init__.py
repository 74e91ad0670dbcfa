"""Work outside a study: enhancing, scoring, predicting, exporting, and training an enhancer."""
