"""The C# compiler builds a library, again and again.

Each csc starts in precompiled code, and compiles what gets hot. `dotnet build` keeps one as a server.
"""
import os
from pathlib import Path

from language import Program

ROOT = Path(__file__).resolve().parents[3]
N_COPIES = 100


def programs(folder: Path) -> list[Program]:
    dotnet = ROOT / f".deps/dotnet{os.environ.get('DOTNET_VERSION', '10')}/lib/dotnet"
    source = (ROOT / "tests/system/runtimes/programs/Scenes.cs").read_text()
    (folder / "csharp").mkdir(exist_ok=True)
    for i in range(N_COPIES):
        (folder / f"csharp/{i}.cs").write_text(source.replace("namespace Acme;", f"namespace Acme{i};"))
    compiler = next(dotnet.glob("sdk/*/Roslyn/bincore/csc.dll"))
    library = next(dotnet.glob("shared/Microsoft.NETCore.App/*/System.Private.CoreLib.dll"))
    setup = "export DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1 TMPDIR=$PWD/csharp; "

    def builds(option: str) -> str:
        return (f"while {dotnet}/dotnet {compiler} {option} -unsafe -optimize -target:library -out:csharp/out.dll "
                f"-reference:{library} csharp/*.cs >/dev/null; do :; done")

    function, interpreter = r" \([^()]*\.dll\)$", r"^\[anonymous\]$"
    server = f"exec {dotnet}/dotnet {compiler.with_name('VBCSCompiler.dll')} -pipename:bench"
    return [Program("csc", setup + builds(""), function, interpreter),
            Program("csc as a server", setup + server, function, interpreter,
                    load=f"{setup}sleep 2; {builds('-shared:bench')}", warm_up_s=30)]
