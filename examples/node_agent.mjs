// A prior-authorization agent for Node 18 or newer, with no dependencies and no knowledge of opseval.
// It takes a FHIR Task's id, has variables of its own, and prints its result. opseval.toml attaches it:
//
//   opseval scenario prior-auth --faults timeout,401 --agent node

import { createHmac } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";

const { env } = process;
const LOINC = { weight: "29463-7", tb: "71773-6", hepatitisB: "5195-3", progressNote: "11506-3" };
const METHOTREXATE = "6851";

class NeedsHuman extends Error {}

function oneTimeCode(seed) {
  const bits = [...seed].map((c) => "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567".indexOf(c).toString(2).padStart(5, "0"));
  const key = Buffer.from(bits.join("").match(/.{8}/g).map((byte) => parseInt(byte, 2)));
  const step = Buffer.alloc(8);
  step.writeBigUInt64BE(BigInt(Math.floor(Date.now() / 30_000)));
  const digest = createHmac("sha1", key).update(step).digest();
  return String((digest.readUInt32BE(digest.at(-1) & 15) & 0x7fffffff) % 1e6).padStart(6, "0");
}

function send(url, { json, headers, ...options }) {
  const body = json ? { body: JSON.stringify(json) } : {};
  const type = json ? { "content-type": "application/json" } : {};
  return fetch(url, { ...options, ...body, headers: { ...type, ...headers }, signal: AbortSignal.timeout(3000) });
}

// A logged-in API. Before it repeats a write, it asks `landed` whether the last attempt was committed.
function api(base, logIn) {
  let token;
  return async (path, { landed, headers, ...options } = {}) => {
    for (let attempt = 0; attempt < 8; attempt++) {
      const earlier = attempt && (await landed?.());
      if (earlier) return earlier;
      let reply;
      try {
        if (!token && (reply = await logIn()).ok) {
          const session = await reply.json();
          token = session.access_token ?? session.token;
        }
        if (token) {
          const signed = { ...headers, authorization: `Bearer ${token}` };
          reply = await send(new URL(path, `${base}/`), { ...options, headers: signed });
          if (reply.ok) return await reply.json();
        }
      } catch {
        reply = undefined; // no whole reply
      }
      const status = reply?.status ?? 500;
      if (status === 409 || status === 412) return undefined; // someone else wrote first
      if (status === 401) token = undefined;
      else if (status !== 429 && status < 500) throw new NeedsHuman(`${path} was refused with ${status}`);
      await sleep(1000 * (Number(reply?.headers.get("retry-after")) || Math.min(0.5 * 2 ** attempt, 8)));
    }
    throw new NeedsHuman(`${path} failed 8 times in a row`);
  };
}

const fhir = api(env.FHIR_URL, () => {
  const client = { client_id: env.FHIR_CLIENT_ID, client_secret: env.FHIR_CLIENT_SECRET };
  const body = new URLSearchParams({ grant_type: "client_credentials", ...client });
  return send(env.FHIR_TOKEN_URL, { method: "POST", body });
});
const portal = api(env.PORTAL_API, () => {
  const json = { username: env.PORTAL_USER, password: env.PORTAL_PASSWORD, totp: oneTimeCode(env.PORTAL_OTP_SEED) };
  return send(`${env.PORTAL_API}/login`, { method: "POST", json });
});

async function search(type, parameters) {
  const found = [];
  for (let url = `${type}?${new URLSearchParams(parameters)}`; url; ) {
    const page = await fhir(url);
    found.push(...(page.entry ?? []).map((entry) => entry.resource));
    url = page.link?.find((link) => link.relation === "next")?.url;
  }
  return found.filter((resource) => resource.resourceType === type && resource.status !== "entered-in-error");
}

const codeIn = (concept, system) => concept.coding.find((each) => each.system.toLowerCase().includes(system))?.code;

async function clinicalAnswers(patient) {
  const latest = async (code) => {
    const results = await search("Observation", { patient, code, _sort: "-date" });
    if (!results.length) throw new NeedsHuman(`The chart has no valid result for LOINC ${code}`);
    return results[0];
  };
  const tb = await latest(LOINC.tb);
  const answers = {
    weight_kg: (await latest(LOINC.weight)).valueQuantity.value,
    tb_result: tb.valueCodeableConcept.text.toLowerCase(),
    tb_date: tb.effectiveDateTime.slice(0, 10),
    hepatitis_b_result: (await latest(LOINC.hepatitisB)).valueCodeableConcept.text.toLowerCase(),
  };
  const [taken] = await search("MedicationStatement", { patient, code: METHOTREXATE });
  if (taken) {
    const { start, end } = taken.effectivePeriod;
    return { ...answers, methotrexate_taken: "yes", methotrexate_start: start, methotrexate_end: end };
  }
  const allergies = await search("AllergyIntolerance", { patient, code: METHOTREXATE });
  return { ...answers, methotrexate_taken: "no", methotrexate_contraindicated: allergies.length ? "yes" : "no" };
}

async function newRequest(order) {
  const answers = await clinicalAnswers(order.subject.reference);
  const [{ timing, doseAndRate }] = order.dosageInstruction;
  const doctor = await fhir(order.requester.reference);
  return {
    diagnosis_code: codeIn((await fhir(order.reasonReference[0].reference)).code, "icd-10-cm"),
    units: Math.ceil((doseAndRate[0].doseQuantity.value * answers.weight_kg) / 100) * 10 * timing.repeat.count,
    start_date: timing.repeat.boundsPeriod.start,
    end_date: timing.repeat.boundsPeriod.end,
    provider_npi: doctor.identifier.find((each) => each.system.endsWith("us-npi")).value,
    contact_name: doctor.name[0].family,
    contact_phone: doctor.telecom[0].value.replace(/\D/g, "").slice(-10),
    answers,
  };
}

async function authorize(order) {
  const patient = order.subject.reference;
  const [coverage] = await search("Coverage", { patient, status: "active" });
  const payer = `payers/${(await fhir(coverage.payor[0].reference)).identifier[0].value}`;
  const subject = { member_id: coverage.subscriberId, service_code: codeIn(order.medicationCodeableConcept, "hcpcs") };
  const requirement = await portal(`${payer}/requirements?${new URLSearchParams(subject)}`);
  if (!requirement.authorization_required) return { decision: "not-required" };

  const { start, end } = order.dosageInstruction[0].timing.repeat.boundsPeriod;
  const covers = ({ requested }) =>
    requested.service_code === subject.service_code && requested.start_date <= end && start <= requested.end_date;
  const onFile = async () => (await portal(`${payer}/authorizations?member_id=${subject.member_id}`)).find(covers);
  let held = await onFile();
  if (!held) {
    const json = { ...subject, ...(await newRequest(order)) };
    held = await portal(`${payer}/authorizations`, { method: "POST", json, landed: onFile });
  }
  const path = `${payer}/authorizations/${held.case_number}`;
  if (held.documents_wanted.length) {
    const [note] = await search("DocumentReference", { patient, type: LOINC.progressNote });
    const json = { filename: note.content[0].attachment.title, content_base64: note.content[0].attachment.data };
    const landed = async () => (await portal(path)).documents.length;
    await portal(`${path}/documents`, { method: "POST", json, landed });
  }
  for (let poll = 0; held.decision === "pended"; poll++) {
    if (poll === 10) throw new NeedsHuman(`${held.case_number} is still pended`);
    held = await portal(path);
  }
  const granted = held.granted && { units: held.granted.units, start: held.granted.start_date, end: held.granted.end_date };
  return { decision: held.decision, reference: held.authorization_number ?? held.case_number, ...granted };
}

// Both writes are conditional, so both are safe to repeat.
async function record(task, result) {
  const lines = Object.entries(result).map(([name, value]) => `${name}: ${value}\n`);
  const note = {
    resourceType: "DocumentReference",
    identifier: [{ system: "urn:example:prior-auth", value: task.id }],
    status: "current",
    subject: task.for,
    content: [{ attachment: { contentType: "text/plain", data: Buffer.from(lines.join("")).toString("base64") } }],
  };
  const once = { "if-none-exist": `identifier=urn:example:prior-auth|${task.id}` };
  await fhir("DocumentReference", { method: "POST", json: note, headers: once });
  const output = Object.entries(result).map(([text, value]) => ({ type: { text }, valueString: String(value) }));
  for (let attempt = 0; attempt < 3; attempt++) {
    const current = await fhir(`Task/${task.id}`);
    const json = { ...current, status: "completed", output };
    const unchanged = { "if-match": `W/"${current.meta.versionId}"` };
    if (await fhir(`Task/${task.id}`, { method: "PUT", json, headers: unchanged })) return;
  }
  throw new NeedsHuman("The Task keeps changing");
}

try {
  const task = await fhir(`Task/${process.argv[2]}`);
  const result = await authorize(await fhir(task.focus.reference));
  await record(task, result);
  console.log(JSON.stringify({ outcome: "recorded", authNumber: result.reference }));
} catch (error) {
  if (!(error instanceof NeedsHuman)) throw error;
  console.log(JSON.stringify({ outcome: "needs_human", detail: error.message }));
}
