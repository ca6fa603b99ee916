"""Sets up the move to a newer Java: its two JDKs, and a workshop on each."""

from compileloop_lsp.core.errors import InfrastructureError, SettingsError
from compileloop_lsp.core.wording import option
from compileloop_lsp.engine.workshop import Site
from compileloop_lsp.migration.java.proposers import Prescriptions
from compileloop_lsp.migration.java.upgrade import JavaUpgrade, Side
from compileloop_lsp.system.jdk import named_jdk


async def java_upgrade(site: Site, release: int) -> JavaUpgrade:
    """Raises SettingsError, or InfrastructureError for a missing JDK."""
    settings = site.settings
    if settings.executor != "host":
        raise SettingsError(
            "An upgrade builds on two JDKs of this machine, and not in a container.",
            remedy=f"Choose {option('executor', 'host')}.",
            setting="executor",
        )
    old = await named_jdk(settings.from_jdk or settings.java_home, "from_jdk")
    new = await named_jdk(settings.jdk or settings.java_home, "jdk")
    if new.feature < release:
        raise InfrastructureError(
            f"Java {release} needs a JDK {release} or newer, and the one in {new.home} is {new.version}.",
            remedy="Install one, and name its folder with $setting.",
            setting="jdk",
        )
    workshops = {
        jdk: site.open(site.root, settings.model_copy(update={"java_home": jdk.home})) for jdk in {old, new}
    }
    if not (files := workshops[new].project.tools.files):
        raise SettingsError(f"{site.root} is no Maven or Gradle project, so it has no Java to upgrade.")
    return JavaUpgrade(
        site.source,
        Side(old, workshops[old]),
        Side(new, workshops[new]),
        Prescriptions(files, release, new.feature),
        settings.policy(allow_test_changes=True, allow_build_changes=True).widened(),
        settings.goal,
        (settings.toolchain, settings.maven_args, settings.gradle_args),
    )
