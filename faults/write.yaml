description: Writes that are not quite what they seem.
include: [empty-201, version-conflict, 409, dropped-field, lost-writeback-reply]
