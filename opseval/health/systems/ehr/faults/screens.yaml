description: Locks, alerts, drafts and tabs on an EHR's screens.
include: [session-lock, chart-locked, pop-up-alert, unsigned-draft, other-tab]
