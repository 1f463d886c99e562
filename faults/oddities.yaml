description: Replies that work, in a form that has broken real clients.
include: [relative-next-link, repeating-next-link, overlapping-pages, expiry-as-text, no-location, commit-ack]
