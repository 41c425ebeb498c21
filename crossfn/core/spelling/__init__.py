"""The one reader of text that spells numbers, dates or durations, for predictors and roles alike."""
