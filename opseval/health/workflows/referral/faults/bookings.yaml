description: A booking that meets another patient's, or loses its reply.
include: [slot-taken, lost-booking-reply]
