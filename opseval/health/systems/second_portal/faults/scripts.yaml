description: A JavaScript portal whose toasts, suggestions and spinners mislead.
include: [error-toast, missing-toast, near-matches, slow-spinner]
