"""What joins the features into one add-on."""
