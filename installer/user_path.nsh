; Edits the user's PATH. NSIS cuts its own strings at 1024 characters, so the value stays in a buffer throughout.
;   $0 the key   $1 the value's type   $2 the buffer   $3 the value, which starts one character into it
;   $4 where ";<folder>;" stands in the buffer, or 0   $5 ";<folder>"   $6 0 if the value was read, 2 if there is none

; Leaves ";<value>;" in the buffer, so that every entry stands between semicolons.
!macro ReadUserPath FOLDER
  StrCpy $5 ";${FOLDER}"
  System::Call 'advapi32::RegCreateKeyExW(p 0x80000001, w "Environment", i 0, p 0, i 0, i 3, p 0, *p .r0, p 0)'
  System::Call 'advapi32::RegQueryValueExW(p r0, w "Path", p 0, p 0, p 0, *i 0 r7)'
  IntOp $8 $7 + 8192
  System::Alloc $8
  Pop $2
  IntPtrOp $3 $2 + 2
  System::Call 'kernel32::lstrcpyW(p r2, w ";")'
  System::Call 'advapi32::RegQueryValueExW(p r0, w "Path", p 0, *i .r1, p r3, *i r7) i .r6'
  ${If} $6 = 2
    StrCpy $1 2 ; REG_EXPAND_SZ
  ${EndIf}
  System::Call 'kernel32::lstrlenW(p r3) i .r7'
  ${If} $7 > 0
    System::Call 'kernel32::lstrcatW(p r2, w ";")'
  ${EndIf}
  StrCpy $8 "$5;"
  System::Call 'shlwapi::StrStrIW(p r2, w r8) p .r4'
!macroend

; Writes what stands between the outer semicolons, unless the old value could not be read.
!macro WriteUserPath
  System::Call 'kernel32::lstrlenW(p r3) i .r7'
  ${If} $6 <> 0
  ${AndIf} $6 <> 2
    DetailPrint "PATH could not be read, so it was left as it is."
  ${ElseIf} $7 = 0
    DeleteRegValue HKCU Environment Path
  ${Else}
    IntOp $7 $7 * 2
    IntPtrOp $8 $2 + $7
    System::Call '*$8(&i2 0)'
    System::Call 'advapi32::RegSetValueExW(p r0, w "Path", i 0, i r1, p r3, i r7)'
  ${EndIf}
  SendMessage ${HWND_BROADCAST} ${WM_SETTINGCHANGE} 0 "STR:Environment" /TIMEOUT=2000
!macroend

!macro CloseUserPath
  System::Free $2
  System::Call 'advapi32::RegCloseKey(p r0)'
!macroend

!macro AddToUserPath FOLDER
  !insertmacro ReadUserPath "${FOLDER}"
  ${If} $4 == 0
    StrCpy $8 "${FOLDER};"
    System::Call 'kernel32::lstrcatW(p r2, w r8)'
    !insertmacro WriteUserPath
  ${EndIf}
  !insertmacro CloseUserPath
!macroend

!macro RemoveFromUserPath FOLDER
  !insertmacro ReadUserPath "${FOLDER}"
  ${If} $4 != 0
    StrLen $7 $5
    IntOp $7 $7 * 2
    IntPtrOp $8 $4 + $7
    System::Call 'kernel32::lstrlenW(p r8) i .r7'
    IntOp $7 $7 * 2
    IntOp $7 $7 + 2
    System::Call 'kernel32::RtlMoveMemory(p r4, p r8, p r7)'
    !insertmacro WriteUserPath
  ${EndIf}
  !insertmacro CloseUserPath
!macroend
