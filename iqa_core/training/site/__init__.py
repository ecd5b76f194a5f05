"""Training on a site's own graders: both papers' recipes, and two of ours."""
