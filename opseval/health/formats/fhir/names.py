"""The URIs of code systems and identifier systems."""

CPT = "http://www.ama-assn.org/go/cpt"
HCPCS = "http://www.cms.gov/Medicare/Coding/HCPCSReleaseCodeSets"
ICD10CM = "http://hl7.org/fhir/sid/icd-10-cm"
ICD10PCS = "http://www.cms.gov/Medicare/Coding/ICD10"
LOINC = "http://loinc.org"
NDC = "http://hl7.org/fhir/sid/ndc"
RXNORM = "http://www.nlm.nih.gov/research/umls/rxnorm"
SNOMED = "http://snomed.info/sct"
UCUM = "http://unitsofmeasure.org"
HL7 = "http://terminology.hl7.org/CodeSystem"

DATA_ABSENT = "http://hl7.org/fhir/StructureDefinition/data-absent-reason"
NPI = "http://hl7.org/fhir/sid/us-npi"
SSN = "http://hl7.org/fhir/sid/us-ssn"
MRN = "https://clinic.example/mrn"
MEMBER_ID = "https://payer.example/member-id"
PAYER_ID = "https://clinic.example/payer-id"
ACCOUNT_NUMBER = "https://clinic.example/account-number"

PAS = "http://hl7.org/fhir/us/davinci-pas/StructureDefinition/extension-"
PAS_CODES = "http://hl7.org/fhir/us/davinci-pas/CodeSystem/PASTempCodes"
X12 = "https://codesystem.x12.org/005010"

CODE_SYSTEMS = {
    "CPT": CPT,
    "HCPCS": HCPCS,
    "ICD-10-CM": ICD10CM,
    "ICD-10-PCS": ICD10PCS,
    "LOINC": LOINC,
    "NDC": NDC,
    "RxNorm": RXNORM,
    "SNOMED": SNOMED,
}
# The qualifier by which X12 names each system of services that it can carry.
X12_QUALIFIERS = {HCPCS: "HC", CPT: "HC", NDC: "N4", ICD10PCS: "ZZ"}


def name_of(system: str) -> str:
    """Returns a code system's short name, or its URI if it has none."""
    return next((name for name, uri in CODE_SYSTEMS.items() if uri == system), system)
