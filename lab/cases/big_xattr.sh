# source: a public report, retold
# syscall: setxattr
# errno: ENOSPC
# file: fs/ext4/xattr.c
# line: if (free < EXT4_XATTR_LEN(name_len) + new_size) {
# span: 1
# also: fs/ext4/xattr.c|if (ext4_has_feature_ea_inode(inode->i_sb) &&
mkdir -p /root/big_xattr
touch /root/big_xattr/photo
explain setfattr -n user.notes -v "$(printf '%012000d' 7)" /root/big_xattr/photo
