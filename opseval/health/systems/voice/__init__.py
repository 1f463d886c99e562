"""The payers' phone lines with real audio, behind Twilio's API. Only `audio` needs the extra `voice`."""
