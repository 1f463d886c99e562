description: What only a call with audio meets.
include: [noisy-line, lost-packets, fast-talker, hold-announcements, long-silence, interruption, dropped-after-decision, voicemail]
