description: A clinic's queue of questions for a person, who approves or refuses each.
login: {header: Authorization, prefix: Bearer}

routes:
  POST /approvals:
    operation: approval.ask
    request:
      body: {question: "{text}"}
    reply:
      status: 201
      body: {id: "{approval_id}", status: "{decision}"}

  GET /approvals/{approval_id}:
    operation: approval.check
    reply:
      body: {id: "{approval_id}", status: "{decision}", comment: "{reason}"}
