"""Making a project, and bringing it to the installed release."""
