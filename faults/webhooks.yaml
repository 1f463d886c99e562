description: Webhooks that are lost, late or repeated.
include: [webhook-lost, webhook-late, webhook-repeated]
