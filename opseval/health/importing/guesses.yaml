# How `opseval import` guesses. Each pattern is a regular expression over lower-case words.

# The first rule that fits a route's method, and the words of its path and title, gives its operation.
operations:
  - {operation: payer.attach, methods: POST PUT, words: '\b(attach\w*|documents?|uploads?|files?)\b', unless: '\bclaims?\b'}
  - {operation: payer.cancel, methods: POST PUT PATCH DELETE, words: '\b(cancel\w*|withdraw|void)\b', unless: '\bclaims?\b'}
  - {operation: payer.requirements, methods: GET POST, words: '\brequire(d|ments?)\b'}
  - {operation: payer.eligibility, methods: GET POST, words: '\b(eligib\w*|coverages?|270)\b'}
  - {operation: payer.claims, methods: GET POST, words: '\bclaims? ?(status\w*|inquir\w*|search)\b|\b276\b'}
  - {operation: payer.claims, methods: GET, words: '\bclaims$'}
  - {operation: payer.lookup, methods: GET, words: '\b(jobs?|operations|polls?)\b'}
  - operation: payer.cancel
    methods: DELETE
    words: &authorization '\b((prior|pre) ?)?auth(s|ori[sz]ations?)\b|\b(prior|pre) ?auth\b|\b(precert\w*|pas?|278|cases|requests|reviews)\b'
    unless: &other '\b(attach\w*|documents?|files?|token|oauth\w*|claims?)\b'
  - {operation: payer.lookup, methods: GET, words: *authorization, unless: *other}
  - {operation: payer.submit, methods: POST, words: *authorization, unless: '\b(search|inquir\w*|status|query|lookup|find|token|oauth\w*|claims?)\b'}
  - {operation: payer.lookup, methods: POST, words: *authorization, unless: *other}

# The first rule that fits a value, and whose name the message may have, gives its name. `key` must match the
# value's own key whole. `within` must be found in its whole path, and `outside` must not.
values:
  - {name: idempotency_key, key: '(x )?idempotency( key| token)?'}
  - {name: callback_url, key: '.*(callback|webhook|notif\w*|postback).*', outside: 'secret|event|type|email|phone'}
  - {name: callback_url, key: 'ur[il]', within: 'callback|webhook|notif'}
  - {name: other_payer_id, key: '.*\bid\w*', within: '(other|additional|secondary) pay[eo]r'}
  - {name: member_id, key: '(member|subscriber|insured|cardholder|insurance|policy|patient member) ?(id|number|no)|member|mbi', outside: &others 'dependent|related|other|provider'}
  - {name: member_id, key: 'id|identifier', within: '(member|subscriber|insured|patient)s? (id|identifier)$', outside: *others}
  - {name: payer_id, key: '(pay[eo]r|trading partner( service)?|insurer|carrier) ?(id\w*|code)|pay[eo]r', outside: 'other|related'}
  - {name: payer_id, key: 'id\w*|code', within: '(pay[eo]r|insurer)s? (id\w*|code)$', outside: 'other|related'}
  - {name: payer_name, key: '(pay[eo]r|trading partner) name'}
  - {name: payer_name, key: '(organization )?name', within: 'pay[eo]r (organization )?name$', outside: 'other|related'}
  - {name: provider_npi, key: '.*\bnpi\b.*', outside: 'facility|servicing|rendering|related|pay[eo]r'}
  - {name: contact_phone, key: '.*\b(phone|telephone|tel)\b( number)?', within: &provider 'provider|requester|requestor|contact|prescriber|physician', outside: 'pay[eo]r|member|patient|subscriber|facility'}
  - {name: contact_first_name, key: '.*(first|given)( name)?', within: *provider, outside: 'pay[eo]r|related'}
  - {name: contact_last_name, key: '.*(last|family)( name)?|surname', within: *provider, outside: 'pay[eo]r|related'}
  - {name: contact_name, key: '(contact |provider |requester |prescriber )?name', within: *provider, outside: 'pay[eo]r|related|facility'}
  - {name: first_name, key: '.*(first|given) name|first|given', outside: *others}
  - {name: last_name, key: '.*(last|family) name|last|family|surname', outside: *others}
  - {name: birth_date, key: '.*\b(birth\w*|dob|born)\b.*', outside: 'dependent|related|other|sequence'}
  - {name: gender, key: 'gender|sex', outside: *others}
  - {name: authorization_number, key: '((prior )?auth\w*|cert\w*|approval) ?(number|no|num|code)|certificate|certification'}
  - {name: claim_number, key: '(pay[eo]r |trading partner )?claim (control )?(number|id)|icn'}
  - {name: account_number, key: '(patient )?(account|control) number', within: 'patient|account'}
  - {name: job_id, key: '(job|operation|poll)( id)?'}
  - {name: case_number, key: '(case|auth\w*|prior auth\w*|pa|review|reference|ref|tracking) ?(id|number|no)|reference|ref|case'}
  - {name: case_number, key: 'id|request id', outside: 'meta|document|attachment|file|line|service|provider|event|diagnos'}
  - {name: claim_number, key: 'id', outside: 'meta|line|service|provider|status'}
  - {name: trace_id, key: '(x )?(control number|trace id|correlation id|request id|client (ref\w*|id)|external id)'}
  - {name: diagnosis_code, key: '(primary )?(diagnos[ei]s|dx|icd ?(10)?)( codes?)?'}
  - {name: diagnosis_code, key: 'code', within: 'diagnos|\bdx\b|\bicd'}
  - {name: line_code, key: 'procedure( code| id)?|code', within: 'line|service detail'}
  - {name: service_code, key: '(procedure|service|hcpcs|cpt|drug|product)( code| id)?|code', outside: 'error|status|type|place|reason|meta|decision'}
  - {name: granted_units, key: '.*\b(units|quantity|qty)\b.*', within: &granted 'approved|authorized|certified|granted'}
  - {name: granted_start, key: &start '.*\b(start|from|begin\w*|effective)\b.*', within: *granted}
  - {name: granted_end, key: &end '.*\b(end|to|through|thru|until|expir\w*|terminat\w*)\b.*', within: *granted}
  - {name: requested_units, key: '.*\b(units|quantity|qty)\b.*', within: 'requested'}
  - {name: requested_start, key: *start, within: 'requested'}
  - {name: requested_end, key: *end, within: 'requested'}
  - {name: units, key: '(requested )?(units|quantity|qty)( requested)?'}
  - {name: service_date, key: '(claim )?service date|date of service|dos|served on', outside: 'line|service detail'}
  - {name: start_date, key: *start, outside: &not_period 'benefit|related|status|premium|cobra|address|relation|period start'}
  - {name: end_date, key: *end, outside: *not_period}
  - {name: line_amount, key: &paid '(amount |cents |total )?paid( amount| cents)?|payment( amount)?', within: 'line|service detail'}
  - {name: line_amount_charged, key: &charged '(submitted|billed|charged?|total charge) ?(amount)?', within: 'line|service detail'}
  - {name: amount, key: *paid}
  - {name: amount_charged, key: *charged}
  - {name: wanted_document, key: '.*', within: '(wanted|needed|requested|missing|required) (doc|attach)|(doc|attach)\w* (wanted|needed|requested|missing|required)', outside: '\b(id|code|type)$'}
  - {name: filename, key: 'file ?name'}
  - {name: filename, key: 'name|title', within: 'document|attachment|file'}
  - {name: content_type, key: '(content|mime|media) type', outside: '^headers'}
  - {name: content, key: '(file )?(content|data|bytes|body)( base ?64)?|base ?64|file|document|attachment', within: 'document|attachment|file|content|base|^body data$'}
  - {name: question, key: '(question|link)( id)?|id|key', within: 'answer|question|clinical'}
  - {name: answer, key: 'answer|value', within: 'answer|question|clinical'}
  - {name: reason, key: '.*\b(reason|explanation)\b|message|disposition', outside: 'code|error'}
  - {name: next_url, key: 'next( page)? (url|link)'}
  - {name: next_page, key: 'next page'}
  - {name: next_offset, key: 'next offset'}
  - {name: next_cursor, key: 'next( page)?( cursor| token)?|cursor'}
  - {name: cursor, key: '(page )?(cursor|token)|(starting )?after|next'}
  - {name: page, key: 'page( number)?'}
  - {name: offset, key: 'offset|skip'}
  - {name: limit, key: 'limit|(page )?size|per page|max results', outside: 'doc|attach|file'}
  - {name: total, key: 'total( count| results| items)?'}
  - {name: page_count, key: 'total pages|page count|pages'}
  - {name: has_more, key: 'has (more|next)'}
  - {name: submitted_on, key: '(submitted|created|received)( at| on| date)?'}
  - {name: message, key: '(error )?(message|detail|description)|error|title'}
  - {name: status, key: '(http )?status( code)?'}
  - {name: field, key: 'field|param\w*'}

# The keys under which a decision may stand.
decision_keys: '.*\b(status|state|decision|outcome|result|determination|disposition|action|active|eligible|required|category)\b.*|code|name'

# The words that mean each decision. The first that fits a word is taken.
decisions:
  not-required: '(no )?(auth\w* |pa )?not (required|needed)|no (auth\w*|action) required|na'
  documents-wanted: '.*\b(info\w*|doc\w*)\b.*'
  not-found: 'not found|no match|unknown|d0'
  partial: 'partial.*|.* partial|modified|a6'
  denied: 'denied|not certified|rejected|declined|a3|f2|finalized denial .*'
  approved: 'approved|certified( in total)?|authorized|a1'
  pended: 'pend\w*( .*)?|(in|under) review|queued|submitted|received|a4'
  cancelled: 'cancell?ed|withdrawn|void\w*'
  other-payer: 'other( or additional)? pay[eo]r'
  terminated: 'inactive|terminated|ineligible|not eligible|6|false'
  active: 'active( coverage)?|eligible|covered|1|true'
  paid: 'paid|f1|finalized payment .*'
  pending: 'pend\w*( .*)?|in process|processing|p1'
  required: 'required|true'

# Words that go together. Where a source shows one, the others stand in for those that it doesn't show.
families:
  - {approved: A1, denied: A3, pended: A4, partial: A6, not-required: NA}
  - {approved: CERTIFIED, denied: NOT_CERTIFIED, pended: PENDING}
  - {active: "1", terminated: "6"}
  - {active: Active Coverage, terminated: Inactive}
  - {active: true, terminated: false}
  - {paid: F1, denied: F2, pending: P1, not-found: D0}
  - {required: true, not-required: false}
