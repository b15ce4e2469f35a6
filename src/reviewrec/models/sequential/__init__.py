"""What the models of time share: their settings, their inputs, and training, predicting and saving."""
