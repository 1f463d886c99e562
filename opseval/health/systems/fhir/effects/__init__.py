"""The effects that know FHIR, by their names in a fault file."""

from opseval.health.systems.fhir.effects import codings, paging, parameters, records, results, values, writes
from opseval.plugin import Effect

FHIR_EFFECTS: dict[str, type[Effect]] = {
    "outcome": results.SearchOutcome,
    "total": results.Total,
    "cache": results.Cache,
    "split-page": paging.SplitPage,
    "ignore-parameters": parameters.IgnoreParameters,
    "require-parameter": parameters.RequireParameter,
    "edit": writes.ColleagueEdit,
    "drop-fields": writes.DropFields,
    "text-only-code": codings.TextOnlyCode,
    "coding-order": codings.CodingOrder,
    "contained-medication": codings.ContainedMedication,
    "referenced-medication": codings.ReferencedMedication,
    "missing-unit": values.MissingUnit,
    "other-unit": values.OtherUnit,
    "comparator": values.Comparator,
    "data-absent": values.DataAbsent,
    "contradiction": values.Contradiction,
    "retracted-twin": records.RetractedTwin,
    "merged-patient": records.MergedPatient,
    "binary-note": records.BinaryNote,
}
