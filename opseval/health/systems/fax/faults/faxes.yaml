description: Faxes that fail after they are accepted, go astray, or come in a form that is hard to file.
include: [fax-busy, fax-failed, fax-pages-lost, fax-unconfirmed, fax-lost-reply, fax-old-number, fax-two-patients, fax-scan]
