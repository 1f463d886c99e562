"""An HL7 v2 interface that takes ADT messages, and keeps the chart's patients."""
