description: A portal that changes under the agent.
include: [layout-change, dynamic-field, interstitial, slow-upload, draft-not-submitted, captcha]
