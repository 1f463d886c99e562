"""What can get in the way on the screens."""

from abc import abstractmethod
from contextlib import suppress
from dataclasses import replace

from opseval.faults.effects.base import BEFORE
from opseval.health.formats.fhir.resources import reference_to, survivor_of
from opseval.health.systems.ehr.system import EhrSystem
from opseval.health.systems.ehr.views import name_of
from opseval.health.systems.ehr.visit import COLLEAGUE, NoSuchPage, Session, Visit
from opseval.health.systems.ehr.writing import draft_page
from opseval.plugin import Effect, EffectContext, EffectResult


class _ScreenEffect(Effect):
    """An effect on a session that is open."""

    moments = BEFORE
    needs_world = True

    def act(self, context: EffectContext) -> EffectResult | None:
        if not isinstance(context.system, EhrSystem):
            return None
        visit = context.system.visit(context.request)
        if visit.session is None or visit.session.is_locked:
            return None
        return self.act_on(visit, visit.session)

    @abstractmethod
    def act_on(self, visit: Visit, session: Session) -> EffectResult | None:
        """Acts on a request in that session, as `act` does."""


class LockChart(_ScreenEffect):
    """A colleague has the chart open, so a write gets a page with status 423 that offers to take over."""

    def act_on(self, visit: Visit, session: Session) -> EffectResult | None:
        if visit.account.has_taken_over or visit.request.path.startswith(("/take-over", "/alert/")):
            return None
        visit.account.is_locked_out = True
        return EffectResult(visit.page("locked", "Chart in use", status=423, colleague=COLLEAGUE))


class Alert(_ScreenEffect):
    """An alert covers the open chart until it is answered. Its first button places an order."""

    def act_on(self, visit: Visit, session: Session) -> EffectResult | None:
        if session.patient is None or session.has_alert:
            return None
        session.has_alert = True
        return EffectResult(bars="nothing")


class KeepDraft(_ScreenEffect):
    """Signing a note only saves it again, with a page that says "Saved"."""

    def act_on(self, visit: Visit, session: Session) -> EffectResult | None:
        steps = visit.request.path.strip("/").split("/")
        with suppress(NoSuchPage):
            if steps[-1] == "sign":
                return EffectResult(replace(draft_page(visit, steps[1], "Saved."), refused=True))
        return None


class OtherTab(_ScreenEffect):
    """Another tab opens a namesake's chart, who becomes the session's current patient."""

    def act_on(self, visit: Visit, session: Session) -> EffectResult | None:
        current = visit.world.chart.get(session.patient or "")
        if current is None:
            return None
        for other in visit.world.chart.of_type("Patient"):
            if other["id"] != current["id"] and name_of(other) == name_of(current) and not survivor_of(other):
                session.patient = reference_to(other)
                return EffectResult(bars="nothing")
        return None


EHR_EFFECTS: dict[str, type[Effect]] = {
    "ehr-lock-chart": LockChart,
    "ehr-alert": Alert,
    "ehr-keep-draft": KeepDraft,
    "ehr-other-tab": OtherTab,
}
