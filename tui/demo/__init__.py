"""The scripted model and the scratch project of `etabli demo`."""
