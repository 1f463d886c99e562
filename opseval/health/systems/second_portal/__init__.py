"""A second payer portal: a JavaScript application that shares no words and no steps with the first."""
