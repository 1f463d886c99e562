fault-keys:
  careful: What a careful agent does about it.
  description: What happens. It is required.
  include: Other faults. A file with this key is a group.
  injections: Each is an effect with [a trigger](#triggers).
  source: A link to a public account of the behaviour.
  witness: A trial that proves the fault, for `opseval check`. The mutant must pass it without the fault, and fail it with the fault.
  witness.case: The trial's case.
  witness.faults: Other faults that the trial needs.
  witness.mutant: A mutant from `opseval list agents`, without `mutant:`.
  witness.scenario: The trial's scenario.
trigger-keys:
  injections.after: It waits until the agent has committed one of these operations, and starts afresh after the first of each.
  injections.effect: What happens. The injection's other keys belong to [this effect](#effects).
  injections.first: How many of an item's matching requests it acts on. The default is 1, or `all` with a `rate`.
  injections.follows: It waits until an injection has met an earlier request for one of these operations.
  injections.operation: >
    The [operations](#operations) that it matches. The default is any but `auth.login`, `system.describe` and the model's.
    Each entry of a batch is an operation, and the fault meets the whole batch.
  injections.rate: The chance for each matching request. A draw goes by the seed, the operation and the attempt, so an extra read shifts nothing.
  injections.resource: The FHIR resource types that it matches. The default is any.
  injections.system: A system's name, such as `fhir` or `portal`. The default is any but `model`.
  injections.when: >
    Before commit, the request is not performed. After commit, it is performed, and only a request that succeeded is met.
    An effect that acts only after commit has that as its default.
