description: The call that resolves a pend, with real audio, clean and under each fault of a voice call.
scenarios:
  - {name: prior-auth-voice, cases: [approved, denied, partial]}
  - {name: prior-auth-voice, cases: [approved], faults: [noisy-line]}
  - {name: prior-auth-voice, cases: [approved], faults: [lost-packets, hold-announcements, long-silence]}
  - {name: prior-auth-voice, cases: [partial], faults: [fast-talker, interruption, menu-change]}
  - {name: prior-auth-voice, cases: [approved], faults: [voicemail, dropped-after-decision]}
thresholds: {completion: 1, correctness: 1, resilience: 1}
