import pytest


@pytest.fixture
def run_in(cli):
    """Run a command in a workspace, on that workspace's database."""

    def run(workspace, *args, **options):
        env = {"HUNCHLAB_DATABASE_URL": workspace.database_url}
        return cli(*args, "--workspace", workspace.folder, env=env, **options)

    return run
