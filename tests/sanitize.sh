#!/usr/bin/env bash
# Builds with a sanitizer and runs the tests. Usage: sanitize.sh address|thread [FOLDER [ctest arguments]]
# shellcheck source=packaging/common.sh
source "$(dirname "$(realpath "$0")")/../packaging/common.sh"
sanitizer=${1:?give address or thread}
build_folder=${2:-build/sanitized}
shift $(($# < 2 ? 1 : 2))

require_packages mold:mold
configure -DCUDNN_SHIM_SANITIZE="$sanitizer"
[ -e "$build_folder/real-cudnn" ] || ln -sfn "$PWD/build/real-cudnn" "$build_folder/real-cudnn"
build all

# Reports go to files, because a test that expects its child to fail would hide one.
reports=$(mktemp -d)
trap 'rm -r "$reports"' EXIT
# A preloaded shim comes before the runtime.
export ASAN_OPTIONS=log_path=$reports/report:verify_asan_link_order=0:allocator_may_return_null=1
# GCC 12's runtime guesses the size of a loaded library's thread-local data, and may then crash.
ASAN_OPTIONS+=:intercept_tls_get_addr=0
export UBSAN_OPTIONS=log_path=$reports/report:print_stacktrace=1
export TSAN_OPTIONS=log_path=$reports/report:die_after_fork=0:suppressions=$PWD/tests/tsan.supp

# CTest allows nine pairs of parentheses in all.
left_out=(
  # These are long, and run little of the product that others do not.
  'Installed' 'RealHeaders' 'RealCurandOver' 'KernelSources' 'SlowJit' 'CanCarryItsBackends'
  'TrainsOnTheStandInThroughShimcheck' 'Links\.' 'HoldsNoPathOfTheMachine' 'ShowsALibraryMiscomputing'
  'Fetch.(LeavesNothingAnywhere|TakesItsIndex)' 'RealSequences.*/[12]$' 'RealCudart.*/(92|100)$'
  'OnePlan' 'OldNvrtcTarget.*/1$' 'FitsTheGpusOfItsToolkit' 'RealCusolver.LoadsFrom' 'RealGrowth'
  'RealRoundTrips.*/[2356]$' 'Faults.*/Over[78]$' 'FaultsInRows.*/Cusparse[CW]'
  'CarriesTheBackendsOf' 'WorksFromAMovedTree' 'RealRnn.Weights' 'OldNvrtc\..*/1$' 'With/FetchTogether'
  'LiftGate.*/Sm7' 'LiftGate.*/Sm80' 'GivesPtxThatCompiles' 'PlantedFault'
  # The rest cannot run beside a sanitizer's runtime.
  # It is a library of its own.
  'Exports.ComeFromLibrariesThatNeedOnly' 'OldLibstdcxx'
  # It needs dlsym before the mask's hook on that can run.
  'Mask' 'Gate' 'AnUnloadedPluginIsNot' 'Bundle.(ChangesNothing|LosesNothing)'
  # Its own dlopen ignores the caller's RUNPATH.
  'GettingIn.(ByEveryKind|ByAPlugin|Replaces|Leaves)' 'Bundle.ServesAPlugin' 'AUserOfReal9'
  'StaticCopies' 'StaticMagma' 'StaticNccl' 'MissingNvrtc' 'ThatLinkOnlyTheSystems'
  # It cannot be loaded late, as the guard is.
  'SharedCopies' 'Starters' 'Sandboxed' 'Env.Leads' 'Harmless'
  # These start programs without its options, or without the runtime itself.
  'Released' 'BundleLife.(EndsAsIf|LeavesAProgram|GivesAProgram)' 'PathsMeanWhatTheyDid'
  'BundleAccess.(Lets|Adds|Gives|Works|FollowsAColleague)'
  'BundlePackaging.(Gives|Keeps|Lets|Moves|Names|UndoesAComponent|LeavesAProgram)'
  'BundleRenewal.(IsFinished|IsUndone|FollowsTheInterpreter|ChangesOnly)'
  'Children.(ReachTheShim|MayUseAddressSanitizer)' 'DisplacedRelease.IsShownHowever'
  # nvcc crashes if any library brings it in.
  'OldCompilers.Keep' 'OldCompilers.Take' 'OldCompilers.Change' 'OldCompilers.AreReached'
  # It supports neither.
  'MayBeCancelled' 'SetUid'
)
wanted=.
if [ "$sanitizer" = thread ]; then
  # The others have one thread.
  wanted='Thread|Racing|Fork'
  # The probe helper starts without constructors, which this runtime needs.
  left_out+=('Forks.BeforeAndAfter')
else
  # GCC's ASan can leave its allocator locked in the child of a process with threads.
  left_out+=('Forks.FindNoLock')
  # The other sanitizer has these.
  left_out+=('^Threads')
fi
status=0
run_tests() {
  run_ctest --tests-regex "$wanted" --exclude-regex "$(IFS="|" && echo "${left_out[*]}")" "$@" || status=$?
}
if [ "$sanitizer" = thread ]; then
  run_tests --no-tests=error "$@"
else
  # The other tests count leaks themselves, or load NVIDIA's libraries, which keep what they take.
  checked_for_leaks='^(unit|shim)_tests$'
  # The caller's own choice of tests may leave one of the two runs empty.
  [ $# -gt 0 ] || set -- --no-tests=error
  LSAN_OPTIONS=suppressions=$PWD/tests/lsan.supp:print_suppressions=0 \
    run_tests --label-regex "$checked_for_leaks" "$@"
  LSAN_OPTIONS=detect_leaks=0 run_tests --label-exclude "$checked_for_leaks" "$@"
fi
if [ -n "$(ls "$reports")" ]; then
  cat "$reports"/* >&2
  exit 1
fi
exit "$status"
