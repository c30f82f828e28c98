/** The old and new versions of the changed files, together. */
export const MAX_CHANGE_BYTES = 100 * 1024 * 1024;
export const MAX_CHANGED_FILES = 10_000;
export const TOO_LARGE_EXIT = 77;

// The checkout's own .git is never read, so it does not matter what a stage did to it.
// Lists hold one path a line, quoted by git where need be. `left-out` is read by `describeOmissions`.
const BEGIN = String.raw`
set -e
export GIT_DIR="$1" GIT_WORK_TREE="$2" LC_ALL=C
commit=$3 purpose=$4
cd "$GIT_WORK_TREE"
git() { command git -c core.excludesFile=/dev/null -c core.attributesFile=/dev/null -c core.quotePath=false "$@"; }

# Git passes over some paths with no more than a remark.
: > "$GIT_DIR/left-out"
heeding() {
  "$@" 2> "$GIT_DIR/remarks" || { cat "$GIT_DIR/remarks" >&2; exit 1; }
  sed -n -e 's/^Ignoring path /name /p' -e "s/^warning: [a-z ]* '\(.*\)': Permission denied/unreadable \1/p" \
    -e 's/^\(.*\): Permission denied$/unreadable \1/p' "$GIT_DIR/remarks" >> "$GIT_DIR/left-out"
}

# Not before the last stage has ended, since a test may close a folder on purpose.
[ "$purpose" != pack ] ||
  find . \( -type d ! -perm -500 -o -type f ! -perm -400 \) -exec chmod u+rX {} \; 2> /dev/null || :
`;

const LIST_EDITS = String.raw`
# Find what was touched by comparing raw bytes. Under .gitattributes, a file that was committed with
# the wrong line endings would count as changed although nobody wrote to it.
echo '* -text -ident -working-tree-encoding' > "$GIT_DIR/info/attributes"
[ -f "$GIT_DIR/index" ] || git read-tree "$commit"
git update-index -q --ignore-submodules --refresh
cp -p "$GIT_DIR/index" "$GIT_DIR/staged"
export GIT_INDEX_FILE="$GIT_DIR/staged"

# Fetching what an LFS pointer stands for is no edit.
git diff-files -z --ignore-submodules --name-only --diff-filter=M -- ':(attr:filter=lfs)' | xargs -0 sh -c '
  for file; do
    sum=$({ sha256sum || shasum -a 256; } < "$file" | cut -c 1-64)
    if git cat-file blob ":0:$file" | grep -qx "oid sha256:$sum"; then printf "%s\0" "$file"; fi
  done' sh | git update-index -z --assume-unchanged --stdin

git diff-files --ignore-submodules=dirty --name-only --diff-filter=D > "$GIT_DIR/deleted"
heeding git diff-files --ignore-submodules=dirty --name-only --diff-filter=d > "$GIT_DIR/touched"
rm "$GIT_DIR/info/attributes"
git update-index --force-remove --stdin < "$GIT_DIR/deleted"
`;

const LIST_NEW_FILES = String.raw`
# A new repo that .gitmodules names is a submodule.
[ ! -f .gitmodules ] || git config -z -f .gitmodules --get-regexp '^submodule\..*\.path$' | tr '\0' '\n' |
  while read -r _ && IFS= read -r path; do
    if [ -e "$path/.git" ] && [ -z "$(git --literal-pathspecs ls-files -- "$path")" ]; then
      heeding git update-index --add -- "$path"
    fi
  done

# Git stops at any other nested repo, unless the index has an entry inside it.
echo .matins-placeholder > "$GIT_DIR/placeholders"
while
  heeding git ls-files --others --exclude-standard > "$GIT_DIR/new"
  sed -n 's|/\("\{0,1\}\)$|/.matins-placeholder\1|p' "$GIT_DIR/new" | grep -vxFf "$GIT_DIR/placeholders" > "$GIT_DIR/nested"
do
  cat "$GIT_DIR/nested" >> "$GIT_DIR/placeholders"
  awk -v id="$commit" '{ print "100644 " id "\t" $0 }' "$GIT_DIR/nested" | git update-index --index-info
done
`;

const WRITE_TREE = String.raw`
# A later stage may yet tidy up, so hashing alone gets more room.
if [ "$purpose" = pack ]; then store= room=1; else store=--info-only room=20; fi
{ git ls-files -z --others --exclude-standard; git diff-files -z --ignore-submodules --name-only --diff-filter=d; } |
  xargs -0 ls -ldnq -- /dev/null 2> /dev/null |
  awk -v room=$room '/^[-l]/ { bytes += $5; files++ }
    END { if (bytes > room * ${MAX_CHANGE_BYTES} || files > room * ${MAX_CHANGED_FILES}) exit ${TOO_LARGE_EXIT} }'

# No filter runs here, so a file that the repo stores encrypted would be stored in the clear.
cat "$GIT_DIR/touched" "$GIT_DIR/new" | git check-attr --stdin filter > "$GIT_DIR/filters"
encrypting=': filter: [^ ]*(crypt|sops)[^ ]*$'
sed -En "s/^(.*)$encrypting/encrypted \1/p" "$GIT_DIR/filters" >> "$GIT_DIR/left-out"
sed -E -e "/$encrypting/d" -e 's/: filter: [^ ]*$//' "$GIT_DIR/filters" > "$GIT_DIR/kept"

git update-index --force-remove --stdin < "$GIT_DIR/placeholders"
heeding git update-index $store --add --remove --replace --stdin < "$GIT_DIR/kept"
git write-tree --missing-ok > "$GIT_DIR/tree"
[ "$purpose" = pack ] || exit 0
`;

// A tree holds only the id of a submodule's commit, which is of no use unless the submodule's remote has it.
const CHECK_SUBMODULES = String.raw`
inside() (unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE; cd "./$path" && git --git-dir=.git "$@")
unshared() {
  [ -e "$path/.git" ] || { ls -A "./$path"; return; }
  inside status --porcelain --untracked-files=normal
  [ "$id" = "$(git rev-parse -q --verify "$commit:$path")" ] ||
    inside rev-list -n 1 --ignore-missing HEAD --not --remotes --tags FETCH_HEAD
}
git ls-files -z --stage | tr '\0\n' '\n?' | sed -n 's/^160000 //p' | while read -r id _ path; do
  [ -z "$(unshared 2> /dev/null)" ] || printf 'submodule %s\n' "$path" >> "$GIT_DIR/left-out"
done
`;

const PACK = String.raw`
echo "^$commit^{tree}" | cat "$GIT_DIR/tree" - | git pack-objects --quiet --revs --window=0 --stdout > "$GIT_DIR/pack"
`;

/** Reads a working folder into a git dir of its own. Its arguments are that dir, the folder, the commit and the purpose. */
export const SCRIPT = [BEGIN, LIST_EDITS, LIST_NEW_FILES, WRITE_TREE, CHECK_SUBMODULES, PACK].join('');
